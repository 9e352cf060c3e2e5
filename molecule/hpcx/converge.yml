---
- name: Purge the other MPIs, and install the stand-in for HPC-X
  hosts: mpi_cluster
  gather_facts: false
  pre_tasks:
    - name: Lay the stand-in out, once # noqa: run-once[task]
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -c, "from tests.hosts.stand_ins import *; print(hpcx_archive())"]
        chdir: "{{ playbook_dir }}/../.."
      delegate_to: localhost
      run_once: true
      check_mode: false
      changed_when: false
      register: stand_in
  roles:
    - role: rankzero.stack.hpcx
      vars:
        rankzero_hpcx_source: "{{ stand_in.stdout }}"
    - rankzero.stack.purge
