"""The keys that harvest puts in a request's meta."""

# What the spider asks for
SAMPLE = "harvest_sample"  # "all": no body is needed. "files": only that of a content type in READ_TYPES
READ_TYPES = "harvest_read_types"  # HTML's, unless given
RENDER = "harvest_render"
PART_OF_PAGE = "harvest_part_of_page"  # asked for by a page's script, so it comes without a delay
TRUSTED = "harvest_trusted"  # the user named this host, so it may have a private address
START = "harvest_start"  # the start URL or a redirect from it, whose cookies stay for the whole crawl
START_COOKIES = "harvest_start_cookies"  # the start URL sets cookies, so a process that lacks them fetches it first
OFF_SITE = "harvest_off_site"  # a link to another site, which is only checked
GUARDED = "harvest_guarded"  # a page gave this URL, so with credentials it is refused if it looks harmful
FIRST_BYTES = "harvest_first_bytes"  # this many bytes of the body are enough
SPARED = "harvest_spared"  # it is answered with a 304, and never sent
LOGIN_STEP = "harvest_login_step"  # a request of the login itself, which does not wait for it
WITHOUT_BASIC = "harvest_without_basic"  # to learn whether a page needs the HTTP Basic credentials

# What the components found
SET_COOKIES = "harvest_set_cookies"  # this answer, or an earlier one of its redirect chain, set cookies that are kept
LOAD_TIME = "harvest_load_time"
MEASURED = "harvest_measured"  # the body's size and the bytes received, where the response's body does not tell them
UNANSWERED = "harvest_unanswered"  # what a rendered page's scripts asked for in vain
