import os
import select
import time

import pytest

from truepass.core.errors import TruepassError
from truepass.records.sandbox import Level
from truepass.system.sandbox import Policy, require_a_sandbox, start


def test_a_models_code_runs_bare_only_when_the_user_says_so(no_sandbox):
    require_a_sandbox("none")
    with pytest.raises(TruepassError, match="--sandbox none"):
        require_a_sandbox("auto")


@pytest.mark.parametrize("level", [Level.BUBBLEWRAP, Level.NAMESPACES])
def test_a_command_that_is_stopped_as_it_starts_leaves_no_process(tmp_path, level):
    policy, (ours, theirs) = Policy(level, (tmp_path,), tmp_path), os.pipe()

    for step in range(150):
        with start(["/bin/sleep", "30"], policy, cwd=tmp_path, env={}, stdout=theirs):
            time.sleep(step / 10_000 if level is Level.BUBBLEWRAP else step / 4_000)

    os.close(theirs)
    with open(ours) as pipe:
        assert select.select([pipe], [], [], 10)[0], "a process still holds the pipe open"
