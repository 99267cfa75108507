"""One absl binary a command: flags in, one workflow call, exit status out."""
