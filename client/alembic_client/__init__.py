"""All that a laptop runs, with no Django: readers, masking, the hook, capture and the commands for a server."""
