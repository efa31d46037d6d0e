CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, digest BLOB NOT NULL UNIQUE,
    enrolled_unix_s REAL NOT NULL, duration_s REAL NOT NULL, saccades INTEGER NOT NULL);
CREATE INDEX recordings_by_user ON recordings (user);
CREATE TABLE gaze (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, samples BLOB NOT NULL);
CREATE TABLE templates (
    recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
    model TEXT NOT NULL, evidence BLOB NOT NULL);
PRAGMA application_id = 1734441573;
PRAGMA user_version = 1;
INSERT INTO recordings VALUES (1, 'p1', x'01', 1.0, 20.0, 70);
