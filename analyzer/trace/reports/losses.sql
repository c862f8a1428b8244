-- What was not recorded, and so is missing from every report
SELECT process, kind, count, detail FROM losses ORDER BY process, kind;
