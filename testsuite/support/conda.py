"""Other versions of the runtimes, for tests that are skipped where those are not asked for."""
import pytest

import conda_forge


def conda(*packages):
    try:
        return conda_forge.environment(*packages)
    except conda_forge.NotAskedFor as reason:
        return pytest.skip(str(reason))
