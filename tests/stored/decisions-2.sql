-- The page's decisions in format 2, as SQLite dumps them. Never replace it.
BEGIN TRANSACTION;
CREATE TABLE decisions (
    turn INTEGER PRIMARY KEY, task INTEGER, id TEXT, value INTEGER, picked TEXT,
    time TEXT DEFAULT CURRENT_TIMESTAMP, mark BLOB, is_aside INTEGER DEFAULT 0);
INSERT INTO "decisions" VALUES(1,0,'kept',1,'random','2027-01-06 07:03:42',X'BEB13865E91C8F32BC3143C2A329F8A4',0);
CREATE TABLE names (number INTEGER PRIMARY KEY, kind TEXT, name TEXT);
INSERT INTO "names" VALUES(1,'class','bent');
CREATE TABLE preparation (json TEXT);
INSERT INTO "preparation" VALUES('{"kind": "radio", "size": 150, "bands": ["intensity"], "colour": null, "pixel_scale": 1.8, "beam": 5.4, "knows_point_sources": false, "follows_source": false, "resolution": null, "footprint": null, "tile": null, "statistics": null}');
CREATE TABLE uploads (number INTEGER PRIMARY KEY, task INTEGER, name TEXT, vector BLOB, pixels BLOB);
CREATE INDEX by_image ON decisions (task, id);
COMMIT;
PRAGMA user_version = 2;
