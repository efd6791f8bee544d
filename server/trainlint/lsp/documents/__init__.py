"""The texts and notebooks that are open in the editor, and positions in them."""
