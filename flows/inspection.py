"""Fingerprinting each session's files and reading their headers, which the cache remembers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from gdm import locations
from gdm.flows.fits import reason_for
from gdm.flows.study import Study
from gdm.flows.tasks import Task, Workers
from gdm.signals.layout import Layout, class_settings
from gdm.signals.sessions import Session
from gdm.signals.settings import REVISION, Recordings
from gdm.storage.cache import Cache, read_records, write_records
from gdm.storage.keys import key_of

MOST_TASKS = 256

Header = dict[str, Any]


class Inspected(NamedTuple):
    key: str
    """Stands for the session's files, wherever they are."""
    header: Header | None
    problem: str | None


class Inspector:
    def __init__(self, cache: Cache, workers: Callable[[], Workers], remember: bool) -> None:
        self._cache = cache
        self._workers = workers
        self._remember = remember
        self._digests: dict[str, str] = {}
        self._headers: dict[str, Header | str] = {}
        self.keys: set[str] = set()

    def inspect(
        self, sessions: Sequence[Session], study: Study, layout: Layout | None = None
    ) -> dict[Session, Inspected]:
        """With a layout, the counts are of the trials that would be kept."""
        assert study.recordings
        self._fingerprint({location for session in sessions for location in session.inputs})
        settings = recording_settings(study.recordings), study.preprocess.model_dump(mode="json")
        files = {
            s: key_of([self._digests[name] for name in s.inputs], s.identity) for s in sessions
        }
        common = key_of(REVISION, settings, layout and layout.model_dump(exclude={"notes"}))
        keys = {s: key_of(common, files[s], s.subject, s.session) for s in sessions}
        self.keys.update(keys.values())
        self._recall([key for key in keys.values() if key not in self._headers])
        unread = {key: session for session, key in keys.items() if key not in self._headers}
        if unread:
            self._read(unread, study.recordings, study.preprocess, layout)
        return {
            session: Inspected(files[session], None, header)
            if isinstance(header := self._headers[key], str)
            else Inspected(files[session], header, None)
            for session, key in keys.items()
        }

    def _fingerprint(self, inputs: set[str]) -> None:
        new = list(inputs - self._digests.keys())
        with ThreadPoolExecutor(8) as threads:
            self._digests.update(zip(new, threads.map(_digest, new), strict=True))

    def _recall(self, keys: list[str]) -> None:
        self._cache.verify(keys)
        stored = [key for key in keys if key in self._cache.entries]
        records = read_records(self._cache.objects, [self._cache.entries[key] for key in stored])
        self._headers.update(zip(stored, records, strict=True))

    def _read(self, unread: dict[str, Session], *settings: Any) -> None:
        items = list(unread.items())
        batches = [items[start::MOST_TASKS] for start in range(min(len(items), MOST_TASKS))]
        tasks = [Task(partial(_read_headers, batch, *settings), (), "inspect") for batch in batches]
        [results] = self._workers().start(tasks)
        found = {key: header for batch in results() for key, header in batch.items()}
        self._headers |= found
        if self._remember:
            self._cache.delete_damaged()
            readable = ((key, h, ()) for key, h in found.items() if not isinstance(h, str))
            write_records(self._cache.objects, readable)
            self._cache.refresh()


def recording_settings(recordings: Recordings) -> dict[str, Any]:
    """Return the settings that say how files are cut, without those that only find the files."""
    return class_settings(recordings, "") | recordings.model_dump(mode="json", include={"classes"})


def _digest(location: str) -> str:
    try:
        return locations.content_digest(location)
    except OSError as error:  # Reading its header fails too, and tells the user why.
        return str(error)


def _read_headers(sessions: list[tuple[str, Session]], *settings: Any) -> dict[str, Header | str]:
    """Return each session's header, or why it has none."""
    from gdm.signals.headers import inspect_session

    headers: dict[str, Header | str] = {}
    for key, session in sessions:
        try:
            headers[key] = inspect_session(session, *settings)
        except Exception as error:
            headers[key] = reason_for(error)
    return headers
