name: Bug report
description: cuwhy failed, disturbed your program, or gave a wrong report
labels: [bug]
body:
  - type: textarea
    id: what
    attributes:
      label: What happened?
      description: Give the command, what it printed, and what you expected. Does the program work without cuwhy?
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: Output of cuwhy doctor
      description: Run `cuwhy --version; cuwhy doctor` on the machine and in the environment where it happened.
      render: text
    validations:
      required: true
  - type: input
    id: software
    attributes:
      label: System and libraries
      placeholder: Ubuntu 22.04 in Docker, PyTorch 2.8, cuwhy from pip
  - type: textarea
    id: reproduce
    attributes:
      label: A small program, or a trace
      description: >-
        For a wrong report, paste `cuwhy report --all TRACE`, or attach the trace's whole folder as a .tar.gz.
        A trace holds your command line, paths and function names. Read docs/privacy.md before you share one.
