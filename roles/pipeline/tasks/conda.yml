---
- name: Make the job user
  rankzero.stack.prepare:
    plan: "{{ __pipeline_host_plan }}"
  when: __pipeline_host_plan.prerequisites.new_account | length > 0

- name: Make the conda environment
  rankzero.stack.conda_env:
    wanted: "{{ __pipeline_plan.conda_envs[inventory_hostname] }}"
    with_mkl: "{{ __pipeline_plan.builds_pytorch }}"
  when: inventory_hostname in __pipeline_plan.conda_envs

- name: Inspect again
  ansible.builtin.import_tasks: inspect.yml

- name: Plan again
  ansible.builtin.import_tasks: plan.yml
