"""Files and processes, with what goes wrong there put as refusals."""
