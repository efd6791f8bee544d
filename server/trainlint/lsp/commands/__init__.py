"""The checks that the user asks for, such as Check workspace."""
