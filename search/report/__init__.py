"""The report and the live page. Python works out every figure; the page's scripts only look them up and draw them."""
