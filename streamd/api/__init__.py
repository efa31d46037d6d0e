"""The functions behind the commands. The package exports them."""
