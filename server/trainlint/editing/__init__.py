"""Works out changes to the user's files: fixes, ignore comments and settings. Nothing here writes a file."""
