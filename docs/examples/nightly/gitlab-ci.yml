# A scheduled job, on a runner that can reach the hosts. The cache carries the baselines from night to night.
validate-fabric:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: fabric
  cache:
    key: fabric-reports
    paths: [reports]
    when: always
  script:
    - rdmarun validate -i hosts.yaml --time-limit 45m --keep-runs 30 || status=$?
    - test "${status:-0}" -ne 1 # no run took place, and latest is an older one
    - rdmarun report reports/latest --format junit > junit.xml
    - rdmarun report reports/latest --format html > report.html
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: junit.xml
