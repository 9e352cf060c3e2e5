"""Makes the tests' playbooks use less processor time, since several run at once."""

from __future__ import annotations

import gc

from ansible import constants
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "frugal_controller"

    def v2_playbook_on_start(self, playbook: object) -> None:
        # Ansible looks for results a thousand times a second, and no environment variable changes that.
        constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.01
        gc.disable()  # a run is too short to need it, and each task's fork would copy the memory that it visits
