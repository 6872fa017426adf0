"""The approximate search: each row is compared with the rows of the few cells nearest to it."""
