"""Reading the audit log, which `foundation/accounts/audit.py` keeps."""
