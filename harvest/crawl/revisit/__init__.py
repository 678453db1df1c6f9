"""With `revisit`: which of the known URLs a run asks for, and which it spares.

A spared URL is treated as if it had answered 304. Some signs of a change show only once other pages have answered, so
such a URL is visited twice. The first visit follows its stored links to pages, and nothing else. When no link is
left, those with a sign are asked for, round after round. Then the others get their records.
"""
