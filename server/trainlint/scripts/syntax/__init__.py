"""From a script's text to a syntax tree, and from the tree back to places and edits in the text."""
