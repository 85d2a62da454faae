apiVersion: v2
name: planpolicy
description: Statute's PlanPolicy controller
version: 0.1.0
appVersion: 0.1.0
