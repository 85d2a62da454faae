apiVersion: v2
name: tlspolicy
description: Statute's TLSPolicy controller
version: 0.1.0
appVersion: 0.1.0
