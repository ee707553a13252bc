"""The database that holds a search, which processes on several machines may share."""

import time
import warnings
from collections.abc import Callable

import optuna
from optuna.trial import TrialState

from seqdsl.errors import SeqdslError

_HEARTBEAT_SECONDS, _SILENCE_SECONDS = 10, 60
_ATTEMPTS = 6


def open_storage(address: str, is_shared: bool) -> optuna.storages.RDBStorage:
    """In a shared one, a running trial keeps showing that its process lives."""
    beats = {"heartbeat_interval": _HEARTBEAT_SECONDS, "grace_period": _SILENCE_SECONDS}
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    for attempt in range(_ATTEMPTS):
        try:
            return optuna.storages.RDBStorage(address, **beats if is_shared else {})  # type: ignore[arg-type]
        except ImportError as error:
            driver = error.name or getattr(error.__cause__, "name", "of that database")
            raise SeqdslError(
                f"the storage needs the driver {driver}", "install it with pip"
            ) from error
        except Exception as error:  # Those of SQLAlchemy and of each database's driver.
            # Processes that start together get in each other's way as they make the tables.
            failure = error
            time.sleep(0.1 * attempt)
    # SQLAlchemy's own text may hold the address, and so a password; the driver's does not.
    cause = str(getattr(failure, "orig", type(failure).__name__)).partition("\n")[0]
    message = f"the storage cannot be opened: {cause}"
    raise SeqdslError(message, "give an address such as sqlite:///study.db") from failure


def wait_for_others(study: optuna.Study, say: Callable[[str], None]) -> None:
    """Until the trials that are running now have ended, so that all choose the same winner."""

    def running() -> set[int]:
        optuna.storages.fail_stale_trials(study)
        return {trial.number for trial in study.get_trials(False, [TrialState.RUNNING])}

    if awaited := running():
        say("waiting for the trials of other processes")
    while awaited:
        time.sleep(0.2)
        awaited &= running()
