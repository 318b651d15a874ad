-- The runs that stored a blob. It goes with the last of them, and stays for good if this is null.
ALTER TABLE longhorizon.blobs ADD COLUMN owners text[];

CREATE INDEX ON longhorizon.blobs USING gin (owners);
