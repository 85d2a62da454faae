apiVersion: v2
name: authpolicy
description: Statute's AuthPolicy controller
version: 0.1.0
appVersion: 0.1.0
