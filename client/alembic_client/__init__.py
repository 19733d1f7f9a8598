"""All that a laptop runs, with no Django: readers, masking, the hook, capture and the commands that talk to a server."""
