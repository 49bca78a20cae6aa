"""One module a command. Each defines `command`, and imports what it needs when it runs."""
