kind: TokenRateLimitPolicy
group: kuadrant.io
uses: [routes, fragments, filter, limitador]
