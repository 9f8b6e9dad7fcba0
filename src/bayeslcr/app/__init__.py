"""The page in the browser. It fills in a command, runs it, and shows what the command wrote."""
