---
- name: Set a host up with a list of roles
  hosts: mpi_cluster
  gather_facts: false
  vars:
    rankzero_before_switch: "{{ playbook_dir }}/tasks/drain.yml"
    rankzero_after_switch: "{{ playbook_dir }}/tasks/resume.yml"
  roles:
    - rankzero.stack.purge
    - role: rankzero.stack.hpcx
      when: false
    - rankzero.stack.protobuf
    - rankzero.stack.horovod
    - rankzero.stack.pytorch_mpi
  tasks:
    - name: Use the stack at once, in a shell that has read no start-up file
      ansible.builtin.command:
        argv: [mpiexec, -f, "{{ ansible_facts.rankzero.hostfile }}", python, -c, "{{ program }}"]
      environment: "{{ ansible_facts.rankzero.environment }}"
      vars:
        program: import horovod.torch as hvd, os; hvd.init(); os.write(1, b'%d' % hvd.size())
      register: ranks
      changed_when: false
      failed_when: ranks.stdout != '22'
      when: not ansible_check_mode
