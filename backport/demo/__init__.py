"""A sample repository, and a loopback GitHub stand-in that the ordinary client reaches over HTTP."""
