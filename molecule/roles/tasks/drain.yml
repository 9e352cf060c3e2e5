---
- name: Note whether the host still has its Open MPI
  ansible.builtin.shell: echo "before $(ls /usr/bin/mpicc.openmpi)" >> /tmp/switches
  changed_when: true
