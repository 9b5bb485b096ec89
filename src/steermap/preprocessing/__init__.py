"""The steps from columns to a matrix, which can be replayed on new rows."""
