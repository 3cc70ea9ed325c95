# Prometheus alert rules for the metrics of: rdmarun report REPORTS/latest --format prom
# Each follows rdmarun's own judgement, so an acknowledged finding raises none.
groups:
  - name: rdmarun
    rules:
      - alert: RdmaPortFault
        expr: |
          rdmarun_finding_active{severity="fail", acknowledged="false", device!=""}
            * on (instance, host, device, port) group_left (switch, switch_port) rdmarun_port_info
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.host }}/{{ $labels.device }}/{{ $labels.port }}: {{ $labels.code }}{{ with $labels.switch }} ({{ . }} port {{ $labels.switch_port }}){{ end }}'
          description: rdmarun status gives the fix. After the repair, rdmarun recheck clears the fault.

      - alert: RdmaHostFault
        expr: rdmarun_finding_active{severity="fail", acknowledged="false", host!="", device=""}
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.host }}: {{ $labels.code }}'
          description: rdmarun status gives the fix. After the repair, rdmarun recheck clears the fault.

      - alert: RdmaLinkFault
        expr: rdmarun_link_result{result="fail"}
        labels: {severity: critical}
        annotations:
          summary: 'The link from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.to_switch }} port {{ $labels.to_switch_port }} is at fault'
          description: Clean and reseat the cable at both ends, or replace it. Then run rdmarun recheck.

      # A fault that names no host, unless RdmaLinkFault has its cable.
      - alert: RdmaFabricFault
        expr: |
          rdmarun_finding_active{severity="fail", acknowledged="false", host=""}
            unless (rdmarun_finding_active{code="switch_link"} and on (instance) rdmarun_link_result{result="fail"})
        labels: {severity: critical}
        annotations:
          summary: 'The fabric has the fault {{ $labels.code }}'
          description: rdmarun status gives the suspects and the fix.

      - alert: RdmaHostNotTested
        expr: (rdmarun_host_status{status=~"unreachable|failed"} unless on (instance, host) rdmarun_host_away) and on (instance) rdmarun_run_success == 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.host }}: {{ $labels.status }}'
          description: Nothing is known of its ports. The latest report has the error.

      - alert: RdmaWarning
        expr: count by (instance, code) (rdmarun_finding_active{severity="warn", acknowledged="false"})
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.code }} on {{ $value }} of the ports, hosts or links'
          description: This covers rising error counters, high bit error rates, dim or hot modules and lost bandwidth. rdmarun status lists them.

      - alert: RdmaValidationIncomplete
        expr: rdmarun_run_success == 0 unless on (instance) rdmarun_findings{severity="fail"} > 0
        labels: {severity: warning}
        annotations:
          summary: The fabric is not known to be healthy
          description: No fault is known, but the latest run did not pass or left something unmeasured. See rdmarun status.

      # 26 hours suit a nightly run. A recheck or a run with -l does not count.
      - alert: RdmaValidationOverdue
        expr: time() - (rdmarun_cluster_measured_timestamp_seconds or rdmarun_run_finished_timestamp_seconds) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: The fabric has not been measured in full for over 26 hours
          description: Look at the timer's log. A run with a mistake in its flags or files posts no webhook.

      - alert: RdmaMetricsMissing
        expr: absent(rdmarun_run_success)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no metrics of rdmarun
          description: Check that node_exporter's textfile collector reads the file that the nightly run writes.
