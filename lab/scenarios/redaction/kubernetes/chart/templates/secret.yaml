apiVersion: v1
kind: Secret
metadata:
  name: from-chart
stringData:
  fourth: {{ .Values.fourth }}
