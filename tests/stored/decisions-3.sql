-- The page's decisions in format 3, as SQLite dumps them. Never replace it.
BEGIN TRANSACTION;
CREATE TABLE acts (
    act INTEGER PRIMARY KEY, who TEXT DEFAULT '', tab TEXT DEFAULT '',
    time TEXT DEFAULT CURRENT_TIMESTAMP, what TEXT DEFAULT '', undoes INTEGER);
INSERT INTO "acts" VALUES(0,'','','','',NULL);
INSERT INTO "acts" VALUES(1,'','','2027-01-06 07:03:42','',NULL);
INSERT INTO "acts" VALUES(2,'alpha','1234','2027-01-08 21:37:29','bent renamed curved',NULL);
INSERT INTO "acts" VALUES(3,'alpha','1234','2027-01-08 21:37:29','curved removed',NULL);
INSERT INTO "acts" VALUES(4,'alpha','1234','2027-01-08 21:37:29','undid curved removed',3);
CREATE TABLE changes (
    turn INTEGER PRIMARY KEY, act INTEGER, task INTEGER, id TEXT, mark BLOB, value, was,
    picked TEXT DEFAULT '');
INSERT INTO "changes" VALUES(1,1,0,'kept',X'BEB13865E91C8F32BC3143C2A329F8A4',1,NULL,'random');
INSERT INTO "changes" VALUES(2,0,-1,'1',NULL,'bent',NULL,'');
INSERT INTO "changes" VALUES(3,2,-1,'1',NULL,'curved','bent','');
INSERT INTO "changes" VALUES(4,3,-1,'1',NULL,NULL,'curved','');
INSERT INTO "changes" VALUES(5,3,0,'kept',X'BEB13865E91C8F32BC3143C2A329F8A4',NULL,1,'random');
INSERT INTO "changes" VALUES(6,4,-1,'1',NULL,'curved',NULL,'');
INSERT INTO "changes" VALUES(7,4,0,'kept',X'BEB13865E91C8F32BC3143C2A329F8A4',1,NULL,'random');
CREATE TABLE preparation (json TEXT);
INSERT INTO "preparation" VALUES('{"kind": "radio", "size": 150, "bands": ["intensity"], "colour": null, "pixel_scale": 1.8, "beam": 5.4, "knows_point_sources": false, "follows_source": false, "resolution": null, "footprint": null, "tile": null, "statistics": null}');
CREATE TABLE uploads (number INTEGER PRIMARY KEY, task INTEGER, name TEXT, vector BLOB, pixels BLOB);
COMMIT;
PRAGMA user_version = 3;
