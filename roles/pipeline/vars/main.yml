---
__pipeline_own: "{{ __pipeline_plan.hosts[inventory_hostname] }}"
__pipeline_settings: "{{ __pipeline_own.settings }}"
