"""Why a file is as it is: the records that are anchored there, and the sessions that changed it."""
