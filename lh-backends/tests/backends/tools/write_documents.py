"""Writes sample documents into the working folder."""

import datetime

import docx
import openpyxl
import pptx
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

document = docx.Document()
document.add_heading("花语 & roses", level=2)
document.add_paragraph("Red", style="List Bullet")
for cell, text in zip(document.add_table(rows=1, cols=2).rows[0].cells, "ab"):
    cell.text = text
document.save("a.docx")

deck = pptx.Presentation()
for title in ["Moved to the end", "First"]:
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = title
slide.notes_slide.notes_text_frame.text = "Speak up"
deck.slides._sldIdLst.append(deck.slides._sldIdLst[0])
deck.save("a.pptx")

book = openpyxl.Workbook()
book.active.append(["name", None, 2.5, datetime.date(2026, 1, 2), "=C1*2"])
book.active["B1000000"] = "far"
book.save("a.xlsx")

for name, password in [("a.pdf", None), ("locked.pdf", "secret")]:
    canvas = Canvas(name, encrypt=password)
    for text in ["Page one", "Page two"]:
        canvas.drawString(100, 700, text)
        canvas.showPage()
    canvas.save()

canvas = Canvas("endless.pdf")
canvas.beginForm("itself")
canvas.doForm("itself")
canvas.endForm()
canvas.doForm("itself")
canvas.save()

canvas = Canvas("doubling.pdf")
for depth in range(40):
    canvas.beginForm(f"form{depth}")
    for _ in range(2 if depth else 0):
        canvas.doForm(f"form{depth - 1}")
    canvas.endForm()
canvas.doForm("form39")
canvas.save()

pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
canvas = Canvas("chinese.pdf")
canvas.drawString(100, 700, "First")
canvas.showPage()
canvas.setFont("STSong-Light", 12)
canvas.drawString(100, 700, "你好，世界")
canvas.save()

canvas = Canvas("form.pdf")
canvas.acroForm.textfield(name="dose", value="20 mg", x=100, y=600)
canvas.acroForm.checkbox(name="agreed", checked=True, x=100, y=500)
canvas.textAnnotation("请核对")
canvas.showPage()
canvas.save()

document = docx.Document()
document.add_paragraph("Body")
document.sections[0].header.paragraphs[0].text = "Confidential"
document.sections[0].footer.paragraphs[0].text = "Draft 2"
document.save("margins.docx")

book = openpyxl.Workbook()
book.active["A1"] = 1
book.active["A1"].comment = openpyxl.comments.Comment("Check this", "A")
book.save("noted.xlsx")
