document.body.append(document.getElementById("record").textContent);
