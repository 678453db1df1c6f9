"""Running a page's scripts, in Splash or Chromium."""
