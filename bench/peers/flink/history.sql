-- Loads rows that are pivoted already, and compacts them fully, so that live traffic inherits no work.
CREATE TEMPORARY TABLE history WITH ('connector' = 'filesystem', 'path' = '${folder}/history.json.zst', 'format' = 'json')
LIKE lake.`default`.orders (EXCLUDING ALL);

INSERT INTO lake.`default`.orders /*+ OPTIONS('full-compaction.delta-commits' = '1') */ SELECT * FROM history;
