"""The steps of `cut`, `prepare`, `ready` and `ship`, which compose picking, shipping, audit and CI."""
