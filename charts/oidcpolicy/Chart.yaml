apiVersion: v2
name: oidcpolicy
description: Statute's OIDCPolicy controller
version: 0.1.0
appVersion: 0.1.0
