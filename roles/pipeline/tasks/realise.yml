---
# Everything slow happens here, before the purge, so a failed build leaves a working host.
- name: Get the sources, by checksum
  rankzero.stack.source:
    source: "{{ item }}"
    store: "{{ __pipeline_settings.store }}"
    mirror: "{{ __pipeline_settings.mirror }}"
  loop: "{{ __pipeline_own.sources }}"
  loop_control:
    label: "{{ item.file }}"
  when: not ansible_check_mode

- name: Install the compilers, and make the job user, the prefix and an ssh key
  rankzero.stack.prepare:
    own: "{{ __pipeline_own }}"
  register: __pipeline_prepared

- name: Collect the hosts' public keys # noqa: run-once[task]
  rankzero.stack.keys:
    prepared: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_prepared', 'public_key']) }}"
    writers: "{{ __pipeline_plan.writers }}"
  run_once: true
  register: __pipeline_keys

- name: Build once and install everywhere
  when: not ansible_check_mode
  block:
    - name: Build the libraries that the store lacks
      rankzero.stack.build: &build
        package: "{{ item }}"
        store: "{{ __pipeline_settings.store }}"
        builder: "{{ __pipeline_own.builder }}"
      loop: "{{ __pipeline_own.libraries.build }}"
      loop_control: &by_name
        label: "{{ item.name }}"

    - name: Install the libraries from the store
      rankzero.stack.artifact: &install
        package: "{{ item }}"
        origin: "{{ __pipeline_own.origin }}"
        pins: "{{ __pipeline_own.pins }}"
      loop: "{{ __pipeline_own.libraries.install }}"
      loop_control: *by_name

    - name: Make the Python environment from the locked wheels
      rankzero.stack.python_env:
        environment: "{{ __pipeline_own.environment }}"
        origin: "{{ __pipeline_own.origin }}"
        state: filled
      when: __pipeline_own.environment | length > 0

    - name: Build PyTorch from source, if the store lacks it
      rankzero.stack.build: *build
      loop: "{{ __pipeline_own.frameworks.build }}"
      loop_control: *by_name

    - name: Install PyTorch from the store
      rankzero.stack.artifact: *install
      loop: "{{ __pipeline_own.frameworks.install }}"
      loop_control: *by_name

    - name: Add it to the Python environment, and import it
      rankzero.stack.python_env:
        environment: "{{ __pipeline_own.environment }}"
        origin: "{{ __pipeline_own.origin }}"
        state: extended
      when: __pipeline_plan.builds_pytorch and __pipeline_own.environment | length > 0

    - name: Build what compiles against them
      rankzero.stack.build: *build
      loop: "{{ __pipeline_own.programs.build }}"
      loop_control: *by_name

    - name: Install that from the store
      rankzero.stack.artifact: *install
      loop: "{{ __pipeline_own.programs.install }}"
      loop_control: *by_name

    - name: Add the extensions to the Python environment, and import them
      rankzero.stack.python_env:
        environment: "{{ __pipeline_own.environment }}"
        origin: "{{ __pipeline_own.origin }}"
        state: sealed
      when: __pipeline_own.environment | length > 0

    - name: Tie the packages into a generation
      rankzero.stack.generation:
        path: "{{ __pipeline_own.generation.path }}"
        files: "{{ __pipeline_own.generation.files }}"
        links: "{{ __pipeline_own.generation.links }}"
        packages: "{{ __pipeline_own.generation.packages }}"
      when: __pipeline_own.generation | length > 0

    - name: Pin it in the lock file
      ansible.builtin.include_tasks: lock.yml
      when: __pipeline_settings.write_lock
