-- One row if a truncate is delivered, and otherwise none.
SELECT DISTINCT _is_new AS _has_truncates FROM truncates WHERE _is_new
