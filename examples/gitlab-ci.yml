# Audits each merge request, in place of the test job. Set TOOL to the git URL of your truepass.
truepass:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    TOOL: git+https://git.example.com/tools/truepass
  before_script:
    - pip install pipx pytest --editable .
    - pipx install --global "$TOOL"
  script:
    - truepass audit --ci --junit truepass.xml --html truepass.html
  artifacts:
    when: always
    expose_as: truepass
    paths: [truepass.html]
    reports:
      junit: truepass.xml
