"""Text in and out: decoding files, escaping for each medium, and the documents that we share with people."""
