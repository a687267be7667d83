"""The size of the text that is printed, in figures too."""

import io
import math

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage


class Sizes(PDFTextDevice):
    """Collects each character's size in points, whichever way it is turned."""

    def __init__(self, resources):
        super().__init__(resources)
        self.sizes = []

    def render_char(self, matrix, font, size, *_):
        self.sizes.append(size * math.hypot(matrix[2], matrix[3]))
        return 0


def test_nothing_is_printed_under_six_points(paper, open_tab):
    tab = open_tab()
    for page in [*paper.main_pages(), paper.folder / "audit/fig-5.3.html", paper.folder / "audit/agreement.html"]:
        tab.goto(page.as_uri())
        resources = PDFResourceManager()
        for number, sheet in enumerate(PDFPage.get_pages(io.BytesIO(tab.pdf(prefer_css_page_size=True))), 1):
            device = Sizes(resources)
            PDFPageInterpreter(resources, device).process_page(sheet)
            assert min(device.sizes) >= 6, f"{page.name}, sheet {number}"
