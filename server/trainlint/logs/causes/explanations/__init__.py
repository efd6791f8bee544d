"""Evidence and the advice that follows from it. Within a file, the more specific entry comes first."""
