# ruff: noqa  # MOVED
from memwatchd.store.files import dismissed as dismissed
from memwatchd.store.files import open_findings as open_findings
from memwatchd.store.files import save_open_findings as save_open_findings
from memwatchd.store.files import open_findings_under as open_findings_under
from memwatchd.store.files import undismissed as undismissed
from memwatchd.store.files import vanished_files as vanished_files
from memwatchd.store.files import mark_notified as mark_notified
from memwatchd.store.files import mark_notified as is_news
from memwatchd.store.files import dismiss as dismiss
from memwatchd.store.files import undismiss as undismiss
